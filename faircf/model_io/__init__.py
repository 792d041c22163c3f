"""Reading other people's vectors and models, from files and from other libraries."""
