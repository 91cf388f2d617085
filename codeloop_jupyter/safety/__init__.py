"""The workspace boundary, the gate, the journal and the audit log. Knows nothing of models."""
