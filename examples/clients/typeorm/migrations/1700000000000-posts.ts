import type { MigrationInterface, QueryRunner } from "typeorm";

export class Posts1700000000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query("CREATE TABLE posts (id bigserial PRIMARY KEY, title text)");
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query("DROP TABLE posts");
  }
}
