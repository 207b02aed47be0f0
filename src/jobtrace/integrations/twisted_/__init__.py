"""Twisted's HTTP client, and with it Scrapy and treq."""
