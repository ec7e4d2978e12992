"""Files and pages that show results."""
