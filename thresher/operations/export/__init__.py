"""What leaves thresher: the crawled pages without the spam, and verdicts in the forms that other tools read."""
