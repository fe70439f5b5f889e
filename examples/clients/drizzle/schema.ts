import { bigserial, pgTable, text } from "drizzle-orm/pg-core";

export const posts = pgTable("posts", {
  id: bigserial({ mode: "number" }).primaryKey(),
  title: text(),
});
