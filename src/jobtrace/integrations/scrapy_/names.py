"""The settings that are noted on the span in which a crawl begins, each under this prefix."""

SETTING = "jobtrace.scrapy."
IN_ALL, PER_DOMAIN = "CONCURRENT_REQUESTS", "CONCURRENT_REQUESTS_PER_DOMAIN"
DELAY, THROTTLES = "DOWNLOAD_DELAY", "AUTOTHROTTLE_ENABLED"
