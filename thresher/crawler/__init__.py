"""The Scrapy crawl: spider, scheduler, frontier and politeness."""
