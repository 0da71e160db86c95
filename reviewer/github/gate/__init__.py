"""The commit status that stays pending until a person signs off."""
