"""Campaigns: accounts that post alike, found across all partitions and judged together.

user processor ─► sketches ─► campaign processor ─► campaigns, participants
      ▲                               │
      └──────────── posts ◄───────────┘ memberships

`tied_judge`, `sketching`, `ties` and `linked` are the user processor's side, `processor` and `publisher` the campaign
processor's. `ratings` tells the user processors which hosts and sections are spam.
"""
