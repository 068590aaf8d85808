"""Every topic and its records. Those in `public` and `verdicts` are JSON, for anyone; the rest are MessagePack."""
