"""What is known of Django's ORM. It needs no hooks: its drivers are traced, and the sampler sees its calls."""
