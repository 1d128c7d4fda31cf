"""From texts to the `contexts` at which Jacobians are taken."""
