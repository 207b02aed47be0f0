import time

from kedro.framework.hooks import hook_impl


class Audit:
    @hook_impl
    def after_node_run(self, node):
        time.sleep(0.5)


HOOKS = (Audit(),)
