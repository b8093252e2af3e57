"""Renders tables, plots, the lineage graph and the HTML report."""
