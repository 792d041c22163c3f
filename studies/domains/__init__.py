"""All that differs between kinds of study: options, trials, metrics, pictures and how a model ships."""
