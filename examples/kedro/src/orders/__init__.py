"""A Kedro project with a slow dataset and a slow hook. Nothing in it mentions jobtrace."""
