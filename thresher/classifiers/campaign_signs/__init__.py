"""Signs of spam that show in a group of accounts, and not in one post: in its accounts, its links and its texts.

Each gives a log ratio. There is no labelled set of real campaigns to fit their weights to, so those are round numbers.
"""
