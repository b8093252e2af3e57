"""The page, built with NiceGUI. Text from a recipe or its data goes into text nodes, never into markup or props."""
