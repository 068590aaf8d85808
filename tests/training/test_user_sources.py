from training import user_data
from training.user_sources import Message, distinct_messages, read_sources

TWEETS = """author_id,inbound,text
115,True,@Acme where is my parcel
Acme,False,@115 Sorry! Please DM us
Acme,False,@115 Sorry! Please DM us
Bolt,False,@116 It is on its way
"""


def test_only_the_brands_side_of_a_conversation_is_read_and_each_text_once():
    source = next(source for source in read_sources() if source.set == "support")
    assert distinct_messages(source, TWEETS) == [
        Message("@115 Sorry! Please DM us", False, "Acme"),
        Message("@116 It is on its way", False, "Bolt"),
    ]


def test_no_brand_is_both_trained_on_and_tested_on(monkeypatch):
    replies = [Message(f"reply {n}", False, f"brand{n % 20}") for n in range(500)]
    monkeypatch.setattr(user_data, "messages", lambda source: replies)
    desks = list(user_data.support_desks())
    tested = {desk.family for desk in desks if desk.is_test}
    assert tested and tested.isdisjoint(desk.family for desk in desks if not desk.is_test)
    assert {len(desk.posts) for desk in desks} == {1, 4, 20}
