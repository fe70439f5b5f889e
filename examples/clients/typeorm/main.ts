// Prints the IDs of three new posts. With the argument "seed", it loads a fixture instead.
import source from "./data-source";
import { Post } from "./entities";

await source.initialize();
const posts = source.getRepository(Post);

if (process.argv[2] === "seed") {
  // The repository would leave a generated column out of the INSERT.
  await source.query("INSERT INTO posts (id, title) VALUES (5000, 'fixture')");
} else {
  const one = await posts.save({ title: "one" });
  const many = await posts.save([{ title: "a" }, { title: "b" }]);
  console.log([one, ...many].map((post) => post.id).join(" "));
}
await source.destroy();
