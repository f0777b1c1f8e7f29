"""CLASS and the likelihoods."""
