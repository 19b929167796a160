"""From a register's records to cells and margins."""
