"""Quality filters, batch checks and the paper's normalisations."""
