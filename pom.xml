<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.nodepools</groupId>
  <artifactId>nodepools-parent</artifactId>
  <version>0.1.0-SNAPSHOT</version>
  <packaging>pom</packaging>

  <name>Nodepools</name>
  <description>Creates, scales, upgrades, drains and deletes Kubernetes node pools from Java.</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0.txt</url>
    </license>
  </licenses>

  <modules>
    <module>sdk-api</module>
    <module>sdk-testkit</module>
    <module>sdk-virtual</module>
    <module>sdk-aws</module>
    <module>sdk-custom</module>
    <module>docs/examples</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-01-01T00:00:00Z</project.build.outputTimestamp>
    <nodepools.tools>${maven.multiModuleProjectDirectory}/.tools</nodepools.tools>

    <!--
      The versions of what users get are properties, not managed versions. Management does not reach
      a user's build, so it would hide from the convergence check a conflict that users then see.
    -->
    <client-java.version>27.0.1</client-java.version>
    <grpc.version>1.85.1</grpc.version>
    <guava.version>33.6.0-jre</guava.version>
    <micrometer.version>1.17.3</micrometer.version>
    <!-- Messages built with 3.25 run on 4 too, but not the other way round. -->
    <protobuf.version>3.25.8</protobuf.version>
    <semver4j.version>6.0.0</semver4j.version>
    <slf4j.version>2.0.18</slf4j.version>
    <!-- These follow client-java. -->
    <bouncycastle.version>1.84</bouncycastle.version>
    <gson.version>2.14.0</gson.version>
    <okhttp.version>5.4.0</okhttp.version>
    <okio.version>3.17.0</okio.version>
    <snakeyaml.version>2.6</snakeyaml.version>

    <immutables.version>2.12.2</immutables.version>
    <surefire.version>3.5.6</surefire.version>
    <formatter.version>1.28.0</formatter.version>

    <!-- True in a module that is not installed, and so needs neither Javadoc nor a lean tree. -->
    <unpublished>false</unpublished>
    <maven.install.skip>${unpublished}</maven.install.skip>
    <maven.deploy.skip>${unpublished}</maven.deploy.skip>
    <!-- What a module may not bring to its users. One that needs it sets none:none. -->
    <banned.aws>software.amazon.awssdk</banned.aws>
    <!-- What comes with sdk-api and only a module's tests use, separated by commas. -->
    <used.by.tests>none:none</used.by.tests>

    <!--
      Test JVMs live too briefly to repay the optimising compiler and a concurrent collector. With a
      common pool of one thread Java 17 would not use it, and hide what depends on it.
    -->
    <argLine>-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m -XX:+UseSerialGC -Djava.util.concurrent.ForkJoinPool.common.parallelism=2</argLine>
    <support.goal>add-test-source</support.goal>
    <unit.forks>1</unit.forks>
    <it.forks>2</it.forks>
    <!-- A module takes the order that starts its longest classes first. -->
    <it.order>alphabetical</it.order>

    <errorprone>-Xplugin:ErrorProne -XepExcludedPaths:.*/target/generated-.*</errorprone>
  </properties>

  <dependencyManagement>
    <dependencies>
      <!-- As in sdk-aws. The BOM would give the modules that use it another version. -->
      <dependency>
        <groupId>software.amazon.awssdk</groupId>
        <artifactId>elasticloadbalancing</artifactId>
        <version>2.41.18</version>
      </dependency>
      <dependency>
        <groupId>io.nodepools</groupId>
        <artifactId>sdk-api</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.nodepools</groupId>
        <artifactId>sdk-testkit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.nodepools</groupId>
        <artifactId>sdk-virtual</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.nodepools</groupId>
        <artifactId>sdk-aws</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.nodepools</groupId>
        <artifactId>sdk-custom</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.slf4j</groupId>
        <artifactId>slf4j-simple</artifactId>
        <version>${slf4j.version}</version>
      </dependency>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>6.1.3</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.assertj</groupId>
        <artifactId>assertj-core</artifactId>
        <version>3.27.7</version>
      </dependency>
      <dependency>
        <groupId>software.amazon.awssdk</groupId>
        <artifactId>bom</artifactId>
        <version>2.59.7</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <!-- Only the compiler reads its annotations, and Gson brings another version of them. -->
      <dependency>
        <groupId>com.google.guava</groupId>
        <artifactId>guava</artifactId>
        <version>${guava.version}</version>
        <exclusions>
          <exclusion><groupId>com.google.errorprone</groupId><artifactId>error_prone_annotations</artifactId></exclusion>
          <exclusion><groupId>com.google.guava</groupId><artifactId>listenablefuture</artifactId></exclusion>
          <exclusion><groupId>com.google.j2objc</groupId><artifactId>j2objc-annotations</artifactId></exclusion>
          <exclusion><groupId>org.jspecify</groupId><artifactId>jspecify</artifactId></exclusion>
        </exclusions>
      </dependency>
      <dependency>
        <groupId>net.jqwik</groupId>
        <artifactId>jqwik</artifactId>
        <version>1.9.3</version>
      </dependency>
      <dependency>
        <groupId>com.tngtech.archunit</groupId>
        <artifactId>archunit</artifactId>
        <version>1.5.1</version>
      </dependency>
      <!-- Its work queue and elector need no builders, Protobuf, buckets, caches, archives or keys. -->
      <dependency>
        <groupId>io.kubernetes</groupId>
        <artifactId>client-java-extended</artifactId>
        <version>${client-java.version}</version>
        <exclusions>
          <exclusion><groupId>io.kubernetes</groupId><artifactId>client-java-api-fluent</artifactId></exclusion>
          <exclusion><groupId>io.kubernetes</groupId><artifactId>client-java-proto</artifactId></exclusion>
          <exclusion><groupId>com.google.protobuf</groupId><artifactId>protobuf-java</artifactId></exclusion>
          <exclusion><groupId>org.bouncycastle</groupId><artifactId>*</artifactId></exclusion>
          <exclusion><groupId>com.bucket4j</groupId><artifactId>bucket4j-core</artifactId></exclusion>
          <exclusion><groupId>com.github.ben-manes.caffeine</groupId><artifactId>caffeine</artifactId></exclusion>
          <exclusion><groupId>org.apache.commons</groupId><artifactId>commons-compress</artifactId></exclusion>
          <exclusion><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-databind</artifactId></exclusion>
          <exclusion><groupId>com.google.code.gson</groupId><artifactId>gson</artifactId></exclusion>
          <exclusion><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId></exclusion>
          <!-- These are optional, but client-java says so in a way that Gradle does not read. -->
          <exclusion><groupId>com.google.auth</groupId><artifactId>*</artifactId></exclusion>
          <exclusion><groupId>io.prometheus</groupId><artifactId>*</artifactId></exclusion>
          <exclusion><groupId>software.amazon.awssdk</groupId><artifactId>*</artifactId></exclusion>
        </exclusions>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
      <version>1.0.1</version>
    </dependency>
    <dependency>
      <groupId>org.immutables</groupId>
      <artifactId>value-annotations</artifactId>
      <version>${immutables.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-clean-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.3.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.4.2</version>
          <configuration>
            <archive>
              <manifestEntries>
                <Implementation-Version>${project.version}</Implementation-Version>
              </manifestEntries>
            </archive>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.1.4</version>
        </plugin>
        <!-- Shares test helpers as source. A test jar would fail the builds that skip tests. -->
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>build-helper-maven-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <sources>
              <source>${maven.multiModuleProjectDirectory}/sdk-testkit/src/support/java</source>
            </sources>
          </configuration>
          <executions>
            <execution>
              <goals>
                <goal>${support.goal}</goal>
              </goals>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>exec-maven-plugin</artifactId>
          <version>3.6.4</version>
        </plugin>
      </plugins>
    </pluginManagement>

    <plugins>
      <plugin>
        <artifactId>maven-enforcer-plugin</artifactId>
        <version>3.6.2</version>
        <executions>
          <execution>
            <id>convergence</id>
            <phase>package</phase>
            <goals>
              <goal>enforce</goal>
            </goals>
            <configuration>
              <rules>
                <dependencyConvergence/>
              </rules>
            </configuration>
          </execution>
          <execution>
            <id>what-users-get</id>
            <phase>package</phase>
            <goals>
              <goal>enforce</goal>
            </goals>
            <configuration>
              <skip>${unpublished}</skip>
              <rules>
                <bannedDependencies>
                  <excludes>
                    <exclude>${banned.aws}</exclude>
                    <exclude>io.netty</exclude>
                    <!-- Signed jars break a shaded one. -->
                    <exclude>org.bouncycastle</exclude>
                    <exclude>io.nodepools</exclude>
                    <exclude>junit</exclude>
                    <exclude>org.junit*</exclude>
                    <exclude>org.assertj</exclude>
                    <exclude>org.slf4j</exclude>
                    <exclude>ch.qos.*</exclude>
                    <exclude>log4j</exclude>
                    <exclude>org.apache.logging.log4j</exclude>
                    <exclude>commons-logging</exclude>
                  </excludes>
                  <includes>
                    <include>io.nodepools:sdk-api</include>
                    <include>org.slf4j:slf4j-api</include>
                    <include>*:*:*:*:test</include>
                    <include>*:*:*:*:provided</include>
                  </includes>
                </bannedDependencies>
              </rules>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <!-- A module declares what its code uses, and nothing else. -->
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <id>declared-as-used</id>
            <phase>package</phase>
            <goals>
              <goal>analyze-only</goal>
            </goals>
            <configuration>
              <skip>${unpublished}</skip>
              <failOnWarning>true</failOnWarning>
              <ignoreNonCompile>true</ignoreNonCompile>
              <ignoredDependencies>${used.by.tests}</ignoredDependencies>
              <!-- Tests take these through their aggregates. -->
              <ignoredUsedUndeclaredDependencies>
                <ignored>org.junit.*</ignored>
                <ignored>org.opentest4j</ignored>
                <ignored>net.jqwik</ignored>
                <ignored>org.bouncycastle</ignored>
              </ignoredUsedUndeclaredDependencies>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <showWarnings>true</showWarnings>
          <failOnWarning>true</failOnWarning>
          <compilerArgs>
            <!-- Most dependencies are automatic modules, some are optional, and ours name each other. -->
            <arg>-Xlint:all,-processing,-requires-automatic,-requires-transitive-automatic,-exports,-module</arg>
            <arg>-XDcompilePolicy=simple</arg>
            <arg>--should-stop=ifError=FLOW</arg>
          </compilerArgs>
          <annotationProcessorPaths>
            <path>
              <groupId>com.google.errorprone</groupId>
              <artifactId>error_prone_core</artifactId>
              <version>2.42.0</version>
            </path>
            <path>
              <groupId>com.uber.nullaway</groupId>
              <artifactId>nullaway</artifactId>
              <version>0.14.4</version>
            </path>
            <path>
              <groupId>org.immutables</groupId>
              <artifactId>value</artifactId>
              <version>${immutables.version}</version>
            </path>
          </annotationProcessorPaths>
        </configuration>
        <executions>
          <execution>
            <id>default-compile</id>
            <configuration>
              <compilerArgs combine.children="append">
                <arg>${errorprone} -Xep:DefaultLocale:ERROR -Xep:NullAway:ERROR -Xep:RequireExplicitNullMarking:ERROR -XepOpt:NullAway:OnlyNullMarked=true</arg>
              </compilerArgs>
            </configuration>
          </execution>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <useModulePath>false</useModulePath>
              <compilerArgs combine.children="append">
                <arg>${errorprone} -Xep:NullAway:OFF -Xep:RequireExplicitNullMarking:OFF</arg>
              </compilerArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <!-- The unit tier: classes named *Test. -->
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>${surefire.version}</version>
        <configuration>
          <forkCount>${unit.forks}</forkCount>
          <useModulePath>false</useModulePath>
          <environmentVariables>
            <AWS_EC2_METADATA_DISABLED>true</AWS_EC2_METADATA_DISABLED>
          </environmentVariables>
          <properties>
            <configurationParameters>
              jqwik.database=
              jqwik.reporting.onlyfailures=true
            </configurationParameters>
          </properties>
        </configuration>
      </plugin>

      <!-- The real and peer tiers: classes named *IT. -->
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <version>${surefire.version}</version>
        <configuration>
          <forkCount>${it.forks}</forkCount>
          <useModulePath>false</useModulePath>
          <runOrder>${it.order}</runOrder>
          <environmentVariables>
            <!-- The control planes trade memory for time. -->
            <GOGC>400</GOGC>
            <AWS_EC2_METADATA_DISABLED>true</AWS_EC2_METADATA_DISABLED>
          </environmentVariables>
          <systemPropertyVariables>
            <nodepools.tools>${nodepools.tools}</nodepools.tools>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <artifactId>maven-source-plugin</artifactId>
        <version>3.3.1</version>
        <configuration>
          <skipSource>${unpublished}</skipSource>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>jar-no-fork</goal>
            </goals>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <version>3.12.0</version>
        <configuration>
          <skip>${unpublished}</skip>
          <excludePackageNames>*.internal,*.internal.*</excludePackageNames>
          <!-- A sentence may stand for @param and @return. -->
          <doclint>all,-missing</doclint>
          <failOnWarnings>true</failOnWarnings>
          <quiet>true</quiet>
          <!-- Links to other sites would be fetched. -->
          <detectJavaApiLink>false</detectJavaApiLink>
          <detectOfflineLinks>false</detectOfflineLinks>
          <use>false</use>
          <notimestamp>true</notimestamp>
          <locale>en</locale>
          <bottom>Licensed under Apache-2.0.</bottom>
          <additionalJOptions>
            <option>-J-Duser.language=en</option>
            <option>-J-Duser.country=US</option>
            <option>-J-XX:TieredStopAtLevel=1</option>
            <option>-J-XX:+UseSerialGC</option>
          </additionalJOptions>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>

      <!-- The archiver copies each file's mode, and so the umask, into a jar. -->
      <plugin>
        <groupId>io.github.zlika</groupId>
        <artifactId>reproducible-build-maven-plugin</artifactId>
        <version>0.17</version>
        <configuration>
          <skip>${unpublished}</skip>
          <fixZipExternalFileAttributes>true</fixZipExternalFileAttributes>
        </configuration>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>strip-jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <java>
            <includes>
              <include>src/*/java/**/*.java</include>
            </includes>
            <googleJavaFormat>
              <version>${formatter.version}</version>
              <reflowLongStrings>true</reflowLongStrings>
            </googleJavaFormat>
          </java>
        </configuration>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>check</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- The unit tier without the linter. Its own folder keeps unchecked classes out of the jars. -->
    <profile>
      <id>unit</id>
      <build>
        <defaultGoal>test</defaultGoal>
        <directory>${project.basedir}/target/unit</directory>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.self="override">
                    <arg>-Xlint:-requires-transitive-automatic</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.self="override"/>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>

    <!-- No release of the formatter runs on both Java 17 and 25. -->
    <profile>
      <id>java-25</id>
      <activation>
        <jdk>[25,)</jdk>
      </activation>
      <properties>
        <formatter.version>1.30.0</formatter.version>
      </properties>
    </profile>

    <!-- docs/examples binds each of these to the program that it runs. -->
    <profile>
      <id>demo</id>
      <build>
        <defaultGoal>process-classes</defaultGoal>
      </build>
    </profile>
    <profile>
      <id>autoscaler</id>
      <build>
        <defaultGoal>process-classes</defaultGoal>
      </build>
    </profile>
    <profile>
      <id>benchmark</id>
      <build>
        <defaultGoal>process-classes</defaultGoal>
      </build>
    </profile>
  </profiles>
</project>
