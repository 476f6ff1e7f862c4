"""From commands, paths and maneuvers to a car's steering and pedals."""
