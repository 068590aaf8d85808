"""What is remembered of a user. Training, evaluation and the stream all count through `counting.add_posts`."""
