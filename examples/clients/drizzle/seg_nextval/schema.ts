import { sql } from "drizzle-orm";
import { bigint, pgTable, text } from "drizzle-orm/pg-core";

export const posts = pgTable("posts", {
  id: bigint({ mode: "number" }).primaryKey().default(sql`segseq.seg_nextval('posts'::text)`),
  title: text(),
});
