"""Self-contained HTML reports: findings in words, with figures and tables."""
