"""All that differs between kinds of study: options, trials, metrics and how a model ships."""
