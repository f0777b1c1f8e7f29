"""From a particle model to the history of ionisation and heat that it causes."""
