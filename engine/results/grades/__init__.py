"""Grades of single answers: by a judge, corrected by people, and held to a threshold."""
