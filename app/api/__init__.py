"""HTTP: routes by subject, schemas, authentication and problem documents."""
