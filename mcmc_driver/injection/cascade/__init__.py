"""The cascade that turns injected electrons and photons into ionisation, Lyα and heat."""
