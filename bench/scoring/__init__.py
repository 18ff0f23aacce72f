"""From sets to numbers: metrics, statistics and the leaderboard."""
