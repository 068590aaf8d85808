"""The live feeds. Each service's module makes one connection; `follow` keeps it going and publishes what comes."""
