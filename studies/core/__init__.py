"""What a study is, in memory and in its folder. Everything else in `studies` builds on this."""
