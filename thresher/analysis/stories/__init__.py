"""Stories: the pages around a topic that changed most between two dates, and the links among them."""
