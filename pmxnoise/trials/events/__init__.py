"""A study's event table: its columns' roles, what each row says, and the order of the rows."""
