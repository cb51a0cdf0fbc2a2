"""Who may approve or waive, and what a pull request must show. Functions over facts, with no network."""
