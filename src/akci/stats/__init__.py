"""The statistics: from columns of numbers to a p-value."""
