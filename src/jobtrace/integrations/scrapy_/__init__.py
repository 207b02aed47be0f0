"""Scrapy's settings that pace a crawl. Its requests are Twisted's."""
