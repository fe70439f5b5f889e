# DATABASE_URL says where the database is.
development:
  adapter: postgresql
test:
  adapter: postgresql
