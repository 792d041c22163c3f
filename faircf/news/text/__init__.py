"""Pretrained text models: their files, and sentence embeddings of titles."""
