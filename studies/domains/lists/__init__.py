"""Studies whose base is the candidates of a recommender without vectors."""
