"""A folder of studies as the app sees it: drafts, their previews, and the work that turns them into results."""
