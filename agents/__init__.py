"""Who plays: weights over policies, update rules, EStochAd, baselines and adversaries."""
