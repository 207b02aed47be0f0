from tests.ship.conftest import no_shipper_left, receiver

__all__ = ["no_shipper_left", "receiver"]
