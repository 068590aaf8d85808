"""Files as people save them: tables, lists and compression."""
