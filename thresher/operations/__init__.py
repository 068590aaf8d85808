"""What a person asks or orders: explain, export, status, labels, forget, and a change of model."""
