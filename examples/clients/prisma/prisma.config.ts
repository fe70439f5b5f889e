import { PrismaPg } from "@prisma/adapter-pg";
import { defineConfig } from "prisma/config";

// With a driver adapter, Prisma runs on WebAssembly and downloads no engine. "migrate deploy" then
// needs the adapter of Prisma 7, and "migrate dev" and "db push" do not work at all. For those, remove
// the adapter here. Your own project needs none of this for segseq.
export default defineConfig({
  experimental: { adapter: true },
  schema: "schema.prisma",
  adapter: async () =>
    new PrismaPg({ connectionString: process.env.DATABASE_URL, idleTimeoutMillis: 500 }),
});
