"""Re-rankers that trade accuracy for the exposure of providers, on any model's scores."""
