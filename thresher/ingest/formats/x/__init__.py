"""X (Twitter): the API's v1.1 and v2, its compliance events, an account's archive, and Zeeschuimer's captures."""
