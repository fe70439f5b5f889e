// Prints the IDs of three new posts. With the argument "seed", it loads a fixture instead.
import { drizzle } from "drizzle-orm/node-postgres";
import { posts } from "./schema";

const db = drizzle(process.env.DATABASE_URL ?? "");

if (process.argv[2] === "seed") {
  await db.insert(posts).values({ id: 5000, title: "fixture" });
} else {
  const one = await db.insert(posts).values({ title: "one" }).returning();
  const many = await db
    .insert(posts)
    .values([{ title: "a" }, { title: "b" }])
    .returning();
  console.log([...one, ...many].map((post) => post.id).join(" "));
}
await db.$client.end();
